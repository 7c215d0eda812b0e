"""What the PTX suite and the driver suite share."""
