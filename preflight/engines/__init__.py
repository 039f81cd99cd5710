"""Policy engines: what each can do, and recognising one in a chart or a manifest."""
