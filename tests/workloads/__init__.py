"""Programs with known answers, and the scoring of what linewatch says about them."""
