# See docs/kubernetes.md.

# Required: your build of deployments/Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: [] # names

# Required: the text of millrace.yaml, with `kafka` and `store`, and without `roles` and `tls`.
# As a map it would lose the order of its metrics, which Helm sorts.
config: ""
# Files beside it, such as lookups: name and text.
files: {}
# With `restart`, a change of config or files replaces the pods. With `reload`, you run `millrace reload`.
onConfigChange: restart

# The names of Secrets that exist in the release's namespace.
secrets:
  token: "" # required, with the key MILLRACE_TOKEN
  s3: "" # with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
  env: [] # each of their keys becomes a variable

tls:
  secret: "" # with tls.crt and tls.key; turns HTTPS on
  serverName: "" # a name that the certificate has, by which roles verify each other
  caKey: ca.crt # the Secret's key that holds the authority, or "" for the system's

env: {} # variables that are no secrets
volumes: [] # for every pod, as for Kafka's certificates or large lookups
volumeMounts: []
podAnnotations: {}
serviceAccountName: "" # for store.instance_role
clusterDomain: cluster.local
storageClassName: "" # the cluster's default
logLevel: info

# Each role also takes nodeSelector and tolerations.
# Memory requests cover the default budgets with one dataset, and a third more.
# A limit of 6Gi is what leaves a query all of its 1 GiB: it gets at most 18% of the limit.
ingest:
  replicas: 2
  resources:
    requests: {cpu: 1, memory: 2Gi}
    limits: {memory: 2Gi}

query:
  replicas: 2
  resources:
    requests: {cpu: 1, memory: 2Gi}
    limits: {memory: 6Gi}

speed:
  shards: 1
  spareShards: 0 # a second set, which runs unasked while the number of shards changes
  replicas: 2 # of each shard
  # Time for the query pods to take a replica back, before the next is replaced.
  minReadySeconds: 10
  storage: 20Gi # "" for an emptyDir
  resources:
    requests: {cpu: 1, memory: 2560Mi}
    limits: {memory: 6Gi}

serving:
  shards: 1
  replicas: 2
  minReadySeconds: 30
  storage: 20Gi
  resources:
    requests: {cpu: 1, memory: 2560Mi}
    limits: {memory: 6Gi}

batch:
  image: "" # in place of the one above, as for one with spark-submit
  replicas: 2 # the first is preferred
  minReadySeconds: 10
  storage: 20Gi
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 2Gi}
