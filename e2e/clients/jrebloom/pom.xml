<?xml version="1.0" encoding="UTF-8"?>
<!-- Apart from the other Java clients, because it needs Jedis 3. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bfproxy</groupId>
  <artifactId>jrebloom-client</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.redislabs</groupId>
      <artifactId>jrebloom</artifactId>
      <version>2.2.0</version>
    </dependency>
  </dependencies>
</project>
