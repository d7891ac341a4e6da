"""The task-independent training loop."""

# The environment variable with the rendezvous URI of `--processes`. torchrun does not use it.
RENDEZVOUS_VARIABLE = "NMT_RENDEZVOUS"
