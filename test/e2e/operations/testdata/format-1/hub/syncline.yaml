node: hub
data: data
listen: {address: "127.0.0.1:0", tls: true}
