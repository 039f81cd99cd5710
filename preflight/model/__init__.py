"""The immutable records that every layer shares.

They are msgspec structs, which are several times cheaper than dataclasses to define and to
build: start-up time and large inputs both depend on that.
"""
