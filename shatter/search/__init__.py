"""The search: floating point proposes evidence, and the trusted base decides."""
