"""What the load generators that nicbench brings along share: pacing, reporting and their checks."""
