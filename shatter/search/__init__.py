"""The search: floating point proposes evidence, and the checker decides."""
