"""Models as annotators: the prompt, the endpoint, the reply, and saved runs."""
