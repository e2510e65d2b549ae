import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Files;
import org.apache.iceberg.aws.s3.S3FileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.iceberg.util.JsonUtil;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/**
 * Runs the servlet of Iceberg's REST fixture, whose own launcher listens on every address.
 *
 * <p>Each line of input is the properties of a new, empty catalog, in JSON, and is answered with
 * its port on 127.0.0.1.
 */
public class Launcher {
  /** Spares the tests Hadoop, which starts a process for each local file that it writes. */
  static class LocalFiles implements FileIO {
    public InputFile newInputFile(String path) {
      return Files.localInput(path);
    }

    public OutputFile newOutputFile(String path) {
      return Files.localOutput(path);
    }

    public void deleteFile(String path) {
      new java.io.File(path).delete();
    }

    public Map<String, String> properties() {
      return Map.of();
    }
  }

  static FileIO storage(Map<String, String> properties) {
    FileIO io = properties.containsKey("s3.endpoint") ? new S3FileIO() : new LocalFiles();
    io.initialize(properties);
    return io;
  }

  static Server start(Map<String, String> properties) throws Exception {
    JdbcCatalog catalog = new JdbcCatalog(Launcher::storage, null, true);
    catalog.initialize("served", properties);
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(
        new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    // Names may hold a slash or a percent sign.
    context.getServletHandler().setDecodeAmbiguousURIs(true);
    server.getConnectors()[0].getConnectionFactory(HttpConnectionFactory.class)
        .getHttpConfiguration().setUriCompliance(UriCompliance.UNSAFE);
    server.setHandler(context);
    server.start();
    return server;
  }

  @SuppressWarnings("unchecked")
  public static void main(String[] arguments) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    Server server = null;
    for (String line; (line = input.readLine()) != null; ) {
      if (server != null) {
        server.stop();
      }
      server = start(JsonUtil.mapper().readValue(line, HashMap.class));
      System.out.println(((ServerConnector) server.getConnectors()[0]).getLocalPort());
    }
    System.exit(0);
  }
}
