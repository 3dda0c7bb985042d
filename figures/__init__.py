"""The figures: a module per experiment declares its items, and `kit` draws them."""
