"""From the inputs to assessed clusters, each with the objects that go to it."""
