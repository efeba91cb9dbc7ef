"""The study file, its conditions, the plan of jobs, and one job's work."""
