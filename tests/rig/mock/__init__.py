"""A mock of the services that the real agents call, a model among them."""
