"""The QQ channel: private messages into a bound session, and its outbox back out."""
