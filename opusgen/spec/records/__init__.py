"""The row types of the tables. Each module lists the sections that it defines in `SECTIONS`."""
