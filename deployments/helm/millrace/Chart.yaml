apiVersion: v2
name: millrace
description: Millrace's five roles, with shards and replicas, on an outside Kafka and S3
type: application
version: 0.1.0
# The image has no shell, so the pause before a stop is the kubelet's own.
kubeVersion: ">=1.30.0-0"
