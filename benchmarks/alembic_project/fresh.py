"""The fresh install of either set-up, as the posture says."""

import models


def install(posture):
    if posture == "replay":
        models.upgrade()
    else:
        models.install()
