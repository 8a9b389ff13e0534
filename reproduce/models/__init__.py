"""The encoders under test."""
