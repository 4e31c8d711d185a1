"""What an organiser does to the league itself: back up, restore, repair, rename and erase."""
