"""Use Wagtail 4.2.4 as a small site did: a page, what visitors searched for, and one promoted result.

python populate.py URL
"""

import sys
from datetime import date

from django.core.management import call_command
from manage import set_up


def main(url: str) -> None:
    set_up(url)
    call_command("migrate", verbosity=0)

    # Models can be imported only once Django is set up.
    from wagtail.contrib.search_promotions.models import SearchPromotion
    from wagtail.models import Page
    from wagtail.search.models import Query

    page = Page.objects.get(slug="home").add_child(instance=Page(title="Opening hours", slug="hours"))
    for words in ("opening hours", "parking", "gift cards"):
        for day in (1, 2, 2):
            Query.get(words).add_hit(date(2023, 5, day))
    SearchPromotion.objects.create(query=Query.get("opening hours"), page=page, description="When we are open")


if __name__ == "__main__":
    main(sys.argv[1])
