"""The model, verdicts, rules and policies. All of it is pure."""
