"""The attributes that the probe puts on ops, for the core to read. They travel with an op that is copied."""

SITE = "_graphaudit_site"
MAY_STOP = "_graphaudit_may_stop"
SPOOLED = "_graphaudit_spooled"
