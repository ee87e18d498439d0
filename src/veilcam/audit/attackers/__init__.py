"""The attackers, which learn to name a class from enrolment rows."""
