"""The checkers of a bootstrap recovery. All of them are pure, and `policy` lists them."""
