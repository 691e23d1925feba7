"""What finds the bugs that hardware hides: missing waits and races."""
