package io.lakeio.minicluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Runs two NameNodes and three DataNodes on loopback until its input ends.
 *
 * <p>The arguments are a folder, and then Hadoop properties as {@code name=value}. The folder gets
 * the data, and a {@code core-site.xml} for clients. Each line of input is a command whose words
 * are separated by tabs. The start and each command are answered by one line: {@code ok}, or the
 * failure.
 */
public final class Cluster {
  private static final String NAMESERVICE = "mini";
  private static final String ERASURE_CODE = "XOR-2-1-1024k";

  private final MiniDFSCluster nodes;
  private final DistributedFileSystem files;
  private MiniDFSCluster.DataNodeProperties stopped;
  private int active;

  private Cluster(File folder, Configuration conf) throws IOException {
    MiniDFSNNTopology.NSConf service =
        new MiniDFSNNTopology.NSConf(NAMESERVICE)
            .addNN(new MiniDFSNNTopology.NNConf("nn0"))
            .addNN(new MiniDFSNNTopology.NNConf("nn1"));
    nodes =
        new MiniDFSCluster.Builder(conf, new File(folder, "data"))
            .nnTopology(new MiniDFSNNTopology().addNameservice(service))
            .numDataNodes(3)
            .storagesPerDatanode(1)
            .build();
    nodes.transitionToActive(active);

    Configuration client = clientConfiguration(conf);
    try (OutputStream out = Files.newOutputStream(new File(folder, "core-site.xml").toPath())) {
      client.writeXml(out);
    }
    files = (DistributedFileSystem) FileSystem.get(client);
    files.setPermission(new Path("/"), new FsPermission("777"));
  }

  private Configuration clientConfiguration(Configuration conf) {
    Configuration client = new Configuration(conf);
    client.set("fs.defaultFS", "hdfs://" + NAMESERVICE);
    client.set("dfs.nameservices", NAMESERVICE);
    client.set("dfs.ha.namenodes." + NAMESERVICE, "nn0,nn1");
    client.set(
        "dfs.client.failover.proxy.provider." + NAMESERVICE,
        ConfiguredFailoverProxyProvider.class.getName());
    for (int i = 0; i < 2; i++) {
      client.set(
          "dfs.namenode.rpc-address." + NAMESERVICE + ".nn" + i,
          "localhost:" + nodes.getNameNodePort(i));
    }
    return client;
  }

  private void run(String[] words) throws Exception {
    switch (words[0]) {
      case "fail-over":
        nodes.transitionToStandby(active);
        active = 1 - active;
        nodes.transitionToActive(active);
        break;
      case "stop-namenode":
        nodes.shutdownNameNode(active);
        active = 1 - active;
        nodes.transitionToActive(active);
        break;
      case "start-namenode":
        nodes.restartNameNode(1 - active, false);
        nodes.waitActive(1 - active);
        break;
      case "stop-datanode":
        stopped = nodes.stopDataNode(0);
        break;
      case "start-datanode":
        nodes.restartDataNode(stopped, true);
        nodes.waitActive();
        break;
      case "erasure-code":
        files.enableErasureCodingPolicy(ERASURE_CODE);
        files.setErasureCodingPolicy(new Path(words[1]), ERASURE_CODE);
        break;
      case "replicate":
        files.setErasureCodingPolicy(new Path(words[1]), "replication");
        break;
      case "quota":
        files.setQuota(new Path(words[1]), Long.MAX_VALUE, Long.parseLong(words[2]));
        break;
      case "fs":
        if (new FsShell(files.getConf()).run(Arrays.copyOfRange(words, 1, words.length)) != 0) {
          throw new IOException("hadoop fs failed");
        }
        break;
      default:
        throw new IllegalArgumentException("there is no command " + words[0]);
    }
  }

  private static Configuration configuration(String[] properties) {
    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.blocksize", "4m");
    conf.set("dfs.heartbeat.interval", "1s");
    conf.set("dfs.namenode.redundancy.considerLoad", "false");
    conf.set("dfs.namenode.safemode.extension", "0");
    conf.set("dfs.client.failover.sleep.base.millis", "20");
    conf.set("ipc.client.connect.retry.interval", "100");
    for (String property : properties) {
      String[] parts = property.split("=", 2);
      conf.set(parts[0], parts[1]);
    }
    UserGroupInformation.setConfiguration(conf);
    return conf;
  }

  public static void main(String[] args) {
    try {
      Configuration conf = configuration(Arrays.copyOfRange(args, 1, args.length));
      Cluster cluster = new Cluster(new File(args[0]), conf);
      System.out.println("ok");
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        cluster.run(line.split("\t", -1));
        System.out.println("ok");
      }
    } catch (Exception | LinkageError e) {
      System.out.println(e.toString().replace('\n', ' '));
      e.printStackTrace(System.err);
    } finally {
      // An orderly shutdown takes seconds, and saves nothing that anyone wants.
      Runtime.getRuntime().halt(0);
    }
  }
}
