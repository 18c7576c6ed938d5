compute:
  defaultProfile: everyday
  spendLimit: "250"
  networkPolicy:
    allowedCIDRs: ["10.20.0.0/16"]
  profiles:
    - name: 2x-batch
      cpu: 4
      memory: 12G
      spot: true
      maxRuntime: 900
      egress: [pypi.org]
    - name: everyday
      warmPoolSize: 3
      hidden: [idleTimeout]
    - name: training
      image: registry.example.org/cuda:12
      cpu: "7500m"
      memory: 24Gi
      gpu: 1
      gpuType: nvidia-l4
      idleTimeout: 7200
      allowedGroups: [research]
      egress: none
