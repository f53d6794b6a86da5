apiVersion: 1
datasources:
  - name: Millrace
    uid: millrace
    type: yesoreyeram-infinity-datasource
    url: http://query:8080
    jsonData:
      auth_method: bearerToken
      allowedHosts: ["http://query:8080"] # the token is sent nowhere else
    secureJsonData:
      bearerToken: $MILLRACE_READ_TOKEN
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      timeInterval: 5s
