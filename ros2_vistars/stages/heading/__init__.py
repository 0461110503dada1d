"""MSTd: self-motion and the expansion map."""
