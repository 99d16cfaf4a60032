"""What every chart and panel is built from."""
