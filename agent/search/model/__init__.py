"""The sparse Bayesian model behind gil++, the verdict's planning and `explain`."""
