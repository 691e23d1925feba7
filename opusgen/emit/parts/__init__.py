"""One module for each template: `context(model, archs)` makes every choice, so that the template only lists."""
