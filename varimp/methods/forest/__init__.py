"""The random forest: growing its trees, and scoring them."""
