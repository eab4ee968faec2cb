"""What the capstone's checks and demo share. They know a program only by what it does."""
