"""The SDK's private code. Nothing outside the SDK imports it."""
