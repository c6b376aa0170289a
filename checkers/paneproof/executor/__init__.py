"""The only way to a close or a sleep: the observer, the protocol, its acts and the archives."""
