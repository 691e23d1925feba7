"""What a launch runs on: address spaces, barriers, and the batch that holds them."""
