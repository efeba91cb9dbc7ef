"""One job's work: drawing replications, and scoring them."""
