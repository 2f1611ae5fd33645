# The fields come from the subject's newest schema.
kind: Source
name: purchases
partitions: 3
registry: ${REGISTRY_URL}
subject: purchases-value
