"""See exactly what the model reads next in a DeepSeek Harness session, and change it safely."""
