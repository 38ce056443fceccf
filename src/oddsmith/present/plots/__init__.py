"""Pictures of a model, as Matplotlib figures. They use neither pyplot nor its global settings."""
