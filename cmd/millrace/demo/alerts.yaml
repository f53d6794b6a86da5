
# The shop has an incident every 90 seconds, which sets off the first two.
alerts:
  failing_page:
    description: Catches a page that fails for many of its visitors.
    view: pages
    group_by: [page]
    when: requests >= 10 and error_pct >= 30
    window: 15s
    lateness: 5s
  bad_events:
    description: Catches a client that sends events which do not fit.
    dataset: shop
    rejects: 4
    window: 20s
  silence:
    description: Catches the shop going quiet.
    dataset: shop
    quiet: 1m
  late_batch:
    description: Catches a batch layer that falls behind its schedule.
    dataset: shop
    overdue: 5m
