"""Reading and checking a user's table or matrix. `prepare.prepare` is the way in."""
