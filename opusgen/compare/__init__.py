"""What differs between two archs, or between two versions of the tables."""
