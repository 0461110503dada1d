"""The papers' models as plain objects, which the stages use. docs/models.md is the guide."""
