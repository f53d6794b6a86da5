# Never served. It has what a trip through Helm's YAML would change: the order of keys, `no`, and braces.
store: {url: "s3://shop/prod"}
kafka: {brokers: "${BROKERS}"}
lookups:
  tiers: {file: tiers.csv, key: shop, columns: {shop: int, tier: string}}
datasets:
  orders:
    time: at
    description: "Größe <&> {{ .Release.Name }}"
    fields: {shop: int, no: string, amount: decimal(18,2)}
views:
  sales:
    dataset: orders
    dimensions:
      - tier: lookup('tiers', shop, 'tier')
    metrics:
      revenue: sum(amount)
      orders: count(*)
