"""Which fault this run of the project is about, and whether it has the fault or the fix."""

import os

FAULT, IS_FAULTY = os.environ["FAULT"], os.environ["IS_FAULTY"] == "True"
TRIGGER = "CREATE TRIGGER lower_email AFTER INSERT ON account BEGIN UPDATE account SET email = lower(email); END"
