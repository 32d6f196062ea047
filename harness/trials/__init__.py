"""One module a trial. A trial runs the subject again, or writes to a clone."""
