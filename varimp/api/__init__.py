"""What users call. Each function composes the layers below it."""
