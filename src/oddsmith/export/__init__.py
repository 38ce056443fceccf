"""Models as other programs read them: JSON, SQL and ONNX."""
