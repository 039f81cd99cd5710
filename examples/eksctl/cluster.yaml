apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: shop
  region: eu-west-1
  version: "1.34"

addons:
  - name: vpc-cni
    configurationValues: |-
      env:
        ENABLE_PREFIX_DELEGATION: "true"

managedNodeGroups:
  - name: main
    amiFamily: AmazonLinux2023
    desiredCapacity: 3
